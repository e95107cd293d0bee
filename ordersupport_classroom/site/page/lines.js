// A notebook's file keeps the text of an output as a list of lines, which a Jupyter server joins.
// JupyterLite does not, and the editor would then show a comma between each two lines.

const JSON_TYPE = /^application\/(.+\+)?json$/; // there, a list is the value itself

export function joinLinesOnRead(drive) {
  const get = drive.get.bind(drive);
  drive.get = async (path, options) => {
    const model = await get(path, options);
    for (const cell of valuesOf(model.content?.cells)) {
      valuesOf(cell.attachments).forEach(joinBundle);
      for (const output of valuesOf(cell.outputs)) {
        join(output, "text");
        joinBundle(output.data);
      }
    }
    return model;
  };
}

function joinBundle(bundle) {
  for (const type of Object.keys(bundle ?? {})) if (!JSON_TYPE.test(type)) join(bundle, type);
}

function join(owner, key) {
  if (Array.isArray(owner[key])) owner[key] = owner[key].join("");
}

// A damaged notebook must still be readable, so that it can be renamed or downloaded.
function valuesOf(collection) {
  return Object.values(collection ?? {}).filter(Boolean);
}
