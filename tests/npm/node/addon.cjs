module.exports = require("./native.node");
