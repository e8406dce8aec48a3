// The first click of a double click may open a dialog, or sort a list. The second must not press
// whatever has come under the pointer.

const CONTROLS = "button, a, summary, label, [role=option]";

let first = null;

function dropStrayClick(event) {
  const pressed = event.target.closest?.(CONTROLS) ?? event.target;
  if (event.detail === 1) first = pressed;
  if (event.detail < 2 || pressed === first) return;
  event.preventDefault();
  event.stopPropagation();
}

for (const type of ["mousedown", "click"]) addEventListener(type, dropStrayClick, true);

/** For a control that stays in its place, but then means something else, such as the next message. */
export const singleClick = (job) => (event) => event.detail > 1 || job();
