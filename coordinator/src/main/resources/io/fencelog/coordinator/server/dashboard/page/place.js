// Where the reader is, kept in the address's fragment so that it can be shared and gone back to.

export function here() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const text = (name) => fields.get(name) ?? '';
  const ordinal = (name) => {
    const number = Number(fields.get(name));
    return Number.isInteger(number) && number > 1 && number < 1e7 ? number : 1;
  };
  return {
    resource: text('resource'),
    holder: text('holder'),
    queue: text('queue'),
    list: text('list'),
    after: text('after'),
    fromKey: text('fromKey'),
    search: text('search'),
    range: text('range'),
    page: ordinal('page'),
    waiterPage: ordinal('waiterPage'),
    // How many batches of the history or of the incidents are shown.
    depth: ordinal('depth'),
  };
}

export function link(place) {
  const fields = Object.entries(place).filter(([, value]) => value !== '' && value !== 1);
  return `#${new URLSearchParams(fields)}`;
}

/** Moves without adding a step to the browser's history. */
export const slide = (place) => location.replace(link(place));

let overview = '#';

export const leftOverviewAt = (place) => (overview = link(place));

/** The address of all leases, with the search and the page that the reader last had there. */
export const overviewLink = () => overview;

export const ALL_QUEUES = { list: 'queues' };

let queues = link(ALL_QUEUES);

export const leftQueuesAt = (place) => (queues = link(place));

/** The address of all queues, likewise. */
export const queuesLink = () => queues;
