// Metagate trains and serves the models that decide whether an order should go out.
package main

import (
	"context"
	"os"

	"github.com/metagate/metagate/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
