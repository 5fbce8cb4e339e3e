// Package cli has a short file for each command. A command parses its flags, calls the stages that do the work,
// and returns their error, which Main turns into a message and an exit code. No command decides anything about
// a result, and none loops over cells.
package cli
