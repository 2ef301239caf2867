package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sumac/sumac/agg"
)

func newDevices() *cobra.Command {
	return &cobra.Command{
		Use:   "devices",
		Short: "List the processor and the GPUs that queries can run on",
		Long: `List the processor and the GPU adapters, with the measured rates by which
--backend auto chooses between them.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, device := range agg.Devices() {
				if _, err := fmt.Fprintln(cmd.OutOrStdout(), device); err != nil {
					return err
				}
			}
			return nil
		},
	}
}
