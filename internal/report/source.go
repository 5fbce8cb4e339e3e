package report

import "reprise/internal/record"

// sourceNotes mark figures that reprise did not measure on a real server.
var sourceNotes = map[record.Source]string{
	record.Simulated: "SIMULATED: a model of a server, not a measurement",
	record.Predicted: "PREDICTED: no server ran",
	record.Imported:  "IMPORTED: measured by another tool",
}
