// Where the reader is, kept in the address's fragment so that it can be shared and gone back to.

export function here() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const page = Number(fields.get('page'));
  return {
    resource: fields.get('resource') ?? '',
    fromKey: fields.get('fromKey') ?? '',
    search: fields.get('search') ?? '',
    page: Number.isInteger(page) && page > 1 && page < 1e7 ? page : 1,
  };
}

export function link(place) {
  const fields = Object.entries(place).filter(([, value]) => value !== '' && value !== 1);
  return `#${new URLSearchParams(fields)}`;
}

export const go = (place) => location.assign(link(place));

/** Moves without adding a step to the browser's history. */
export const slide = (place) => location.replace(link(place));
