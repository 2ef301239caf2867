package main

import (
	"fmt"
	"testing"

	"github.com/spf13/pflag"

	"github.com/sumac/sumac/internal/promise"
)

func TestCommandsAndFlagsAreKept(t *testing.T) {
	var lines []string
	for _, command := range newRoot().Commands() {
		lines = append(lines, command.CommandPath())
		command.Flags().VisitAll(func(f *pflag.Flag) {
			line := fmt.Sprintf("%s --%s", command.CommandPath(), f.Name)
			if f.NoOptDefVal == "" {
				line += " VALUE"
			}
			if lines = append(lines, line); f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s is --%s", command.CommandPath(), f.Shorthand, f.Name))
			}
		})
	}
	promise.Keep(t, "../../api/flags.txt", lines)
}
