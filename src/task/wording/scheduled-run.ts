/** What a task says of the schedule that started it. This much is in the phone's first load. */
import type { Language } from "../records";

const en = {
  title: "Schedules",
  headline: { reminder: "Reminder", notice: "A schedule needs a look" },
  origin: (id: string, due: string, device: string) => `schedule ${id}, due ${due}, approved on ${device}`,
  about: (id: string) => `written by baton, about schedule ${id}`,
  grant: (given: string, id: string, time: string) => `${given} by approving schedule ${id} (${time})`,
};

const ko: typeof en = {
  title: "예약",
  headline: { reminder: "알림", notice: "확인이 필요한 예약" },
  origin: (id, due, device) => `예약 ${id}, 예정 시각 ${due}, ${device}에서 승인함`,
  about: (id) => `baton이 예약 ${id}에 대해 작성함`,
  grant: (given, id, time) => `${given} (예약 ${id} 승인, ${time})`,
};

const zh: typeof en = {
  title: "定时任务",
  headline: { reminder: "提醒", notice: "有定时任务需要查看" },
  origin: (id, due, device) => `定时任务 ${id}，预定于 ${due}，在 ${device} 上批准`,
  about: (id) => `由 baton 撰写，关于定时任务 ${id}`,
  grant: (given, id, time) => `${given}（批准定时任务 ${id}，${time}）`,
};

export const SCHEDULED_RUN_WORDING: Record<Language, typeof en> = { en, ko, zh };
