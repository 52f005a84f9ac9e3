// Package safeguards shows that the tests notice the loss of each check on which right answers rest. Its
// test builds the client's tests and the simulation with one check taken out, and requires them to fail.
// No file is changed.
package safeguards
