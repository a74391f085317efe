// Days and times as people read them. With no `timeZone`, it is the browser's.

export const OWN_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const moment = (time, timeZone) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium", timeZone });

/** For what happens within minutes. */
export const clockTime = (time, timeZone) =>
  new Date(time).toLocaleTimeString(undefined, { timeStyle: "long", timeZone });

/** A day such as 2027-03-31. Its month is written out, so that nobody takes it for the day. */
export const date = (day) => new Date(day).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: "UTC" });

export const isDay = (text) => /^\d{4}-\d\d-\d\d$/.test(text);
export const dayOrMoment = (text, timeZone) => (isDay(text) ? date(text) : moment(text, timeZone));

/** The day, such as 2027-03-31, on which a time falls. Swedish writes dates that way. */
export const dayOf = (time, timeZone) => new Date(time).toLocaleDateString("sv", { timeZone });

const dayBefore = (time, zone) => dayOf(new Date(time) - 1, zone);
const isMidnight = (time, zone) => dayBefore(time, zone) !== dayOf(time, zone);

/** The day that begins at this time, or else the time itself. */
export const firstDay = (time, zone) => (isMidnight(time, zone) ? dayOf(time, zone) : time);
/** The day that ends at this time, or else the time itself. */
export const lastDay = (time, zone) => (isMidnight(time, zone) ? dayBefore(time, zone) : time);

export const zoneNote = (timeZone = OWN_ZONE) => `Days and times are those of ${timeZone.replaceAll("_", " ")}.`;
