package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/store"
	_ "github.com/metagate/metagate/store/drivers" // A store may be a bucket.
)

// A target is where the models are: behind a server if one is named, or else in a store.
type target struct {
	store, server, tokenFile string
	options                  client.Options
}

// A need is what a command requires of a local store.
type need int

const (
	noStore  need = iota
	oldStore      // one that exists
	newStore      // made if need be
)

func (a *app) storeFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.target.store, "store", "metagate-data", "the store's `folder`, or an s3://, gs:// or azblob:// URL")
}

// clientFlags adds the flags of a command that makes calls and prints their results.
func (a *app) clientFlags(cmd *cobra.Command) {
	a.outputFlag(cmd)
	a.targetFlags(cmd)
}

func (a *app) targetFlags(cmd *cobra.Command) {
	a.storeFlag(cmd)
	t, flags := &a.target, cmd.Flags()
	flags.StringVar(&t.server, "server", "", "use the server at this `host:port`, or at any of several with commas between")
	flags.StringVar(&t.options.Token, "token", "", "a bearer `token`; other users can see flags, so prefer METAGATE_TOKEN")
	flags.StringVar(&t.tokenFile, "token-file", "", "a `file` that holds the token")
	flags.BoolVar(&t.options.TLS, "tls", false, "connect with TLS; the next three flags imply it")
	flags.StringVar(&t.options.CAFile, "server-ca", "", "a PEM `file` of the authorities to trust (default the system's)")
	flags.StringVar(&t.options.CertFile, "client-cert", "", "a PEM `file` with your certificate, for mutual TLS")
	flags.StringVar(&t.options.KeyFile, "client-key", "", "a PEM `file` with its key")
}

// calling completes a command that asks about, or changes, the models of a store that exists.
func (a *app) calling(cmd *cobra.Command, run func(ctx context.Context, c *client.Client, args []string) error) *cobra.Command {
	a.clientFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.connect(cmd.Context(), oldStore)
		if err != nil {
			return err
		}
		defer c.Close()
		return run(cmd.Context(), c, args)
	}
	return cmd
}

func (a *app) connect(ctx context.Context, n need) (*client.Client, error) {
	if a.target.server != "" {
		return a.target.dial()
	}
	if n == noStore {
		return localClient(nil)
	}
	st, err := a.open(ctx, a.target.store, n)
	if err != nil {
		return nil, err
	}
	return localClient(st)
}

func (t target) dial() (*client.Client, error) {
	if t.tokenFile != "" {
		token, err := os.ReadFile(t.tokenFile)
		if err != nil {
			return nil, fmt.Errorf("--token-file: %w", err)
		}
		token, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), token)
		t.options.Token = strings.TrimSpace(string(token))
	}
	return client.Dial(t.server, t.options)
}

func (a *app) open(ctx context.Context, location string, n need) (*store.Store, error) {
	st, err := store.Open(ctx, location, store.Options{Create: n == newStore, Warn: func(err error) { a.note("Warning: %v.", err) }})
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w; train a model first, or name another store or a server", err)
	}
	return st, err
}

// version returns the version that --model and --version name; in full, with its spec and report.
func (a *app) version(ctx context.Context, c *client.Client, full bool) (*pb.GetVersionResponse, error) {
	req := &pb.GetVersionRequest{Model: a.model, Version: a.ref, IncludeReport: full}
	v, err := c.Registry.GetVersion(ctx, req)
	if a.ref != "" || status.Code(err) != codes.NotFound {
		return v, err
	}
	req.Version = store.Latest
	if v, err = c.Registry.GetVersion(ctx, req); err == nil {
		a.note("%s has no production version, so this is its latest, version %d.", a.model, v.GetVersion().GetVersion())
	}
	return v, err
}
