// Package e2e tests the product as people use it: the built binaries, the real
// host CLIs and real mail programs, against a scripted model.
package e2e
