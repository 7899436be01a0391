/** Text that the host can take: half of a surrogate pair would trap. @param {unknown} value */
export const text = (value) => String(value).toWellFormed();
