//! OpenAPI descriptions as tools: their schemas, requests and results.
