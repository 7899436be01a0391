// node:diagnostics_channel, from dc-polyfill's parts.
import withStores from "dc-polyfill/patch-channel-store-methods.js";
import withSubscribe from "dc-polyfill/patch-top-subscribe-unsubscribe.js";
import withHasSubscribers from "dc-polyfill/patch-tracing-channel-has-subscribers.js";
import withTracing from "dc-polyfill/patch-tracing-channel.js";
import channels from "dc-polyfill/reimplementation.js";

export default withHasSubscribers(withTracing(withStores(withSubscribe(channels))));
