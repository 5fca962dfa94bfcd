// Pans and zooms an SVG scene, by pointer, wheel and keyboard.

const MOST_ZOOM = 2.5;
const MOST_FITTED_ZOOM = 1.1;
/** From further away, a card's small print cannot be read. */
const LEGIBLE_ZOOM = 0.85;
/** A graph starts with no title smaller than this, even if it then does not fit. */
const LEGIBLE_PIXELS = 11;
const MARGIN = 28;
/** A press that moves fewer pixels is a click. */
const DRAG_PIXELS = 4;
const KEY_PIXELS = 80;

export class Camera {
  #x = 0;
  #y = 0;
  #zoom = 1;
  #touched = false;

  /**
   * @param {SVGSVGElement} frame
   * @param {SVGGElement} scene
   * @param {{width: number, height: number, centre: {x: number, y: number}, farText: number}} size Of the scene. If
   *   all of it is too small to read, the view starts near `centre`. `farText` is its smallest text from far away.
   * @param {boolean} ownsWheel False inside a page that scrolls, where zooming needs Ctrl.
   */
  constructor(frame, scene, size, ownsWheel) {
    this.frame = frame;
    this.scene = scene;
    this.size = size;
    new ResizeObserver(() => this.#touched || this.#start()).observe(frame);
    frame.addEventListener('pointerdown', (event) => this.#drag(event));
    frame.addEventListener('dragstart', (event) => event.preventDefault());
    frame.addEventListener('keydown', (event) => this.#press(event));
    scene.addEventListener('focusin', ({ target }) => target instanceof Element && this.#reveal(target));
    frame.addEventListener('wheel', (event) => (ownsWheel || event.ctrlKey) && this.#roll(event), { passive: false });
  }

  #fittedZoom() {
    const { width, height } = this.frame.getBoundingClientRect();
    const fitted = Math.min((width - 2 * MARGIN) / this.size.width, (height - 2 * MARGIN) / this.size.height);
    return Math.max(0.001, Math.min(MOST_FITTED_ZOOM, fitted));
  }

  #start() {
    const { width, height } = this.frame.getBoundingClientRect();
    const { centre, farText } = this.size;
    const fitted = this.#fittedZoom();
    if (fitted < LEGIBLE_ZOOM && fitted * farText < LEGIBLE_PIXELS) {
      this.#zoom = LEGIBLE_ZOOM;
      /** @type {(room: number, whole: number, middle: number) => number} */
      const place = (room, whole, middle) => {
        const spare = room - whole * LEGIBLE_ZOOM;
        const wanted = room / 2 - middle * LEGIBLE_ZOOM;
        return spare >= 2 * MARGIN ? spare / 2 : Math.max(spare - MARGIN, Math.min(MARGIN, wanted));
      };
      this.#moveTo(place(width, this.size.width, centre.x), place(height, this.size.height, centre.y));
    } else {
      this.fit();
    }
    this.#touched = false;
  }

  /**
   * Brings what the keyboard has reached into view.
   * @param {Element} element
   */
  #reveal(element) {
    if (!element.matches(':focus-visible')) return;
    const [room, box] = [this.frame.getBoundingClientRect(), element.getBoundingClientRect()];
    const x = Math.max(room.left + MARGIN - box.left, Math.min(0, room.right - MARGIN - box.right));
    const y = Math.max(room.top + MARGIN - box.top, Math.min(0, room.bottom - MARGIN - box.bottom));
    if (x !== 0 || y !== 0) this.#moveTo(this.#x + x, this.#y + y);
  }

  fit() {
    const { width, height } = this.frame.getBoundingClientRect();
    this.#zoom = this.#fittedZoom();
    this.#moveTo((width - this.size.width * this.#zoom) / 2, (height - this.size.height * this.#zoom) / 2);
  }

  /**
   * @param {number} factor
   * @param {{clientX: number, clientY: number}} [pivot] What stays in place; by default the centre.
   */
  zoomBy(factor, pivot) {
    const { left, top, width, height } = this.frame.getBoundingClientRect();
    const [x, y] = pivot ? [pivot.clientX - left, pivot.clientY - top] : [width / 2, height / 2];
    const before = this.#zoom;
    this.#zoom = Math.min(MOST_ZOOM, Math.max(this.#fittedZoom() / 2, before * factor));
    this.#moveTo(x - ((x - this.#x) * this.#zoom) / before, y - ((y - this.#y) * this.#zoom) / before);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #moveTo(x, y) {
    [this.#x, this.#y, this.#touched] = [x, y, true];
    this.scene.setAttribute('transform', `translate(${x} ${y}) scale(${this.#zoom})`);
    this.scene.classList.toggle('far', this.#zoom < LEGIBLE_ZOOM);
  }

  /** @param {WheelEvent} event */
  #roll(event) {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * 20;
    // A pinch on a touchpad arrives with Ctrl, in small steps.
    this.zoomBy(Math.exp(-Math.max(-0.3, Math.min(0.3, pixels * (event.ctrlKey ? 0.01 : 0.002)))), event);
  }

  /** @param {PointerEvent} start */
  #drag(start) {
    if (start.button !== 0 || !start.isPrimary) return;
    const [x, y] = [this.#x - start.clientX, this.#y - start.clientY];
    const released = new AbortController();
    const { signal } = released;
    /** @param {PointerEvent} event */
    const follow = (event) => {
      const moved = Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > DRAG_PIXELS;
      // The capture also takes the click away from the link on which the drag began.
      if (moved) this.frame.setPointerCapture(start.pointerId);
      if (this.frame.hasPointerCapture(event.pointerId)) this.#moveTo(x + event.clientX, y + event.clientY);
    };
    addEventListener('pointermove', follow, { signal });
    for (const end of ['pointerup', 'pointercancel']) addEventListener(end, () => released.abort(), { signal });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    /** @type {(x: number, y: number) => () => void} */
    const pan = (x, y) => () => this.#moveTo(this.#x + x * KEY_PIXELS, this.#y + y * KEY_PIXELS);
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowLeft: pan(1, 0),
      ArrowRight: pan(-1, 0),
      ArrowUp: pan(0, 1),
      ArrowDown: pan(0, -1),
      '+': () => this.zoomBy(1.3),
      '-': () => this.zoomBy(1 / 1.3),
      0: () => this.fit(),
    };
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
