//! Past calls, spans and logs, in a store that several hosts share.
