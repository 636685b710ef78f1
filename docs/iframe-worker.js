// A page that was opened from a folder may start no worker, so the site's search runs in a hidden frame instead.
// Without a file of this name the builder would link to one on the internet.
if (location.protocol === "file:") {
  window.Worker = class {
    #frame = Object.assign(document.createElement("iframe"), { hidden: true });
    #loaded;

    constructor(src) {
      document.documentElement.append(this.#frame);
      const inner = this.#frame.contentWindow;
      inner.postMessage = (data) => this.onmessage?.({ data: structuredClone(data) });
      this.#loaded = new Promise((resolve) => {
        inner.document.head.append(Object.assign(inner.document.createElement("script"), { src, onload: () => resolve(inner) }));
      });
    }

    postMessage(data) {
      this.#loaded.then((inner) => inner.onmessage({ data: inner.structuredClone(data) }));
    }

    terminate() {
      this.#frame.remove();
    }
  };
}
