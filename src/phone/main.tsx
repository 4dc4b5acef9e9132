document.body.textContent = "baton";
