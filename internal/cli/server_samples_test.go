package cli

// serverSamples adds to those of lab.samples the flags that describe a model and its server.
const serverSamples = ``
