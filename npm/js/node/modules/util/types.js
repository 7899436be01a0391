// node:util/types

/** @param {RegExp} tags */
const tagged = (tags) => (/** @type {unknown} */ value) =>
  Object(value) === value && tags.test(Object.prototype.toString.call(value).slice(8, -1));

const NAMED_BY_TAG = `ArrayBuffer SharedArrayBuffer DataView Date RegExp Promise Map Set WeakMap
  WeakSet AsyncFunction CryptoKey KeyObject Int8Array Int16Array Int32Array
  Uint8ClampedArray Uint16Array Uint32Array Float16Array Float32Array Float64Array BigInt64Array
  BigUint64Array`.split(/\s+/);
const BOXED = ["Number", "String", "Boolean", "BigInt", "Symbol"];

export default {
  ...Object.fromEntries(NAMED_BY_TAG.map((tag) => [`is${tag}`, tagged(RegExp(`^${tag}$`))])),
  ...Object.fromEntries(BOXED.map((tag) => [`is${tag}Object`, tagged(RegExp(`^${tag}$`))])),
  isBoxedPrimitive: tagged(RegExp(`^(${BOXED.join("|")})$`)),
  isAnyArrayBuffer: tagged(/^(Shared)?ArrayBuffer$/),
  isArgumentsObject: tagged(/^Arguments$/),
  isGeneratorFunction: tagged(/GeneratorFunction$/),
  isGeneratorObject: tagged(/Generator$/),
  isMapIterator: tagged(/^Map Iterator$/),
  isSetIterator: tagged(/^Set Iterator$/),
  isModuleNamespaceObject: tagged(/^Module$/),
  isArrayBufferView: ArrayBuffer.isView,
  isNativeError: Error.isError,
  /** @param {unknown} value */
  isTypedArray: (value) => ArrayBuffer.isView(value) && !(value instanceof DataView),
  /** @param {unknown} value */
  isUint8Array: (value) => value instanceof Uint8Array,
  isExternal: () => false,
  // JavaScript cannot tell, and callers only ask in order to take a slower path.
  isProxy: () => false,
};
