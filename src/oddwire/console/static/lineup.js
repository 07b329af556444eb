// The order of a list of incidents, and which one is selected. It knows nothing of the page.
//
// A key must hit the incident that the analyst means, so an update never changes the selection, the order of the
// rows, or what lies between them. Newcomers join at either end, and the selected row stays even if it is gone.

export class Lineup {
  #entries = new Map();
  #wasWhole = null;
  selected = null;

  get rows() {
    return [...this.#entries.values()].filter(({ incident, gone }) => !gone || incident.id === this.selected);
  }

  get current() {
    return this.#entries.get(this.selected)?.incident;
  }

  /** Take the server's list, which `isWhole` unless it was cut short, and return the incidents that are news. */
  update(incidents, isWhole) {
    const isFirst = this.#wasWhole === null;
    const lastKnown = incidents.findLastIndex(({ id }) => this.#entries.has(id));
    const [ahead, behind] = [[], []];
    for (const entry of this.#entries.values()) entry.gone = true;
    incidents.forEach((incident, place) => {
      if (this.#entries.has(incident.id))
        return Object.assign(this.#entries.get(incident.id), { incident, gone: false });
      // Behind the known rows of a list that was cut short, an incident has only moved up into view.
      const isNew = !isFirst && (place < lastKnown || this.#wasWhole);
      (place < lastKnown ? ahead : behind).push([incident.id, { incident, gone: false, isNew }]);
    });
    this.#entries = new Map([...ahead, ...this.#entries, ...behind]);
    this.#wasWhole = isWhole;
    if (isFirst) this.select(incidents[0]?.id ?? null);
    return [...ahead, ...behind].filter(([, { isNew }]) => isNew).map(([, { incident }]) => incident);
  }

  has(id) {
    return this.#entries.has(id);
  }

  select(id) {
    this.selected = id;
    if (this.has(id)) this.#entries.get(id).isNew = false;
  }

  /** The id that lies `step` rows from the selected one, if any. With none selected it is the first. */
  beside(step) {
    const ids = this.rows.map(({ incident }) => incident.id);
    return ids[this.has(this.selected) ? ids.indexOf(this.selected) + step : 0];
  }
}
