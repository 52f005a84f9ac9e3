//go:build !linux

package main

func shortenWaits() {}
