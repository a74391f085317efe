// Keeps the keyboard's place while a part of the page is drawn anew.

const CONTROLS = "a[href], button, input, select, textarea, summary";
const nameOf = (control) => control.ariaLabel ?? (control.name || control.textContent);

/** Gives a function that brings a lost focus back: to the same control, its namesake, or the one now in its place. */
export function holdFocus() {
  const held = document.activeElement;
  const region = held.closest("[data-region]");
  const controls = () => [...(region?.querySelectorAll(CONTROLS) ?? [])];
  const place = controls().indexOf(held);
  return () => {
    if (document.activeElement !== document.body || place < 0) return;
    const nearestFirst = controls()
      .map((control, index) => ({ control, distance: Math.abs(index - place) }))
      .sort((a, b) => a.distance - b.distance)
      .map(({ control }) => control);
    const heir = nearestFirst.find((control) => nameOf(control) === nameOf(held)) ?? nearestFirst[0] ?? region;
    heir.focus({ preventScroll: true });
  };
}
