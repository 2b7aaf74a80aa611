package fleet

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/sdk/client"
	"go.uber.org/zap"

	gate "github.com/metagate/metagate/api/client"
	"github.com/metagate/metagate/store"
)

// Temporal says how to reach a Temporal service.
type Temporal struct {
	Address, Namespace, TaskQueue string
	// TLS encrypts the connection. Any of the fields below implies it.
	TLS bool
	// CAFile holds the authorities to trust, as PEM. Default: the system's.
	CAFile string
	// CertFile and KeyFile hold the caller's certificate and key, as PEM, for mutual TLS.
	CertFile, KeyFile string
	APIKey            string
}

// A Client runs fleets on Temporal. It is safe for concurrent use.
type Client struct {
	temporal client.Client
	queue    string
	store    *store.Store
	papers   papers
}

// Dial connects to Temporal. The store, which was opened at location, must be that of all the task queue's workers.
func Dial(ctx context.Context, t Temporal, st *store.Store, location string, log *zap.Logger) (*Client, error) {
	options := client.Options{HostPort: t.Address, Namespace: t.Namespace, Logger: logger{log.Sugar()}}
	if t.APIKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(t.APIKey)
	}
	var err error
	files := gate.Options{TLS: t.TLS || t.APIKey != "", CAFile: t.CAFile, CertFile: t.CertFile, KeyFile: t.KeyFile}
	if options.ConnectionOptions.TLS, err = files.TLSConfig(); err != nil {
		return nil, err
	}
	c := &Client{queue: t.TaskQueue, store: st}
	if c.papers, err = openPapers(context.WithoutCancel(ctx), location); err != nil {
		return nil, err
	}
	if c.temporal, err = client.DialContext(ctx, options); err != nil {
		return nil, errors.Join(fmt.Errorf("no answer from Temporal at %s: %w", t.Address, err), c.papers.Close())
	}
	return c, nil
}

// Close ends the connection, and leaves the store open.
func (c *Client) Close() error {
	c.temporal.Close()
	return c.papers.Close()
}

// A logger lets Temporal's SDK write to zap.
type logger struct{ to *zap.SugaredLogger }

func (l logger) Debug(message string, pairs ...any) { l.to.Debugw(message, pairs...) }
func (l logger) Info(message string, pairs ...any)  { l.to.Infow(message, pairs...) }
func (l logger) Warn(message string, pairs ...any)  { l.to.Warnw(message, pairs...) }
func (l logger) Error(message string, pairs ...any) { l.to.Errorw(message, pairs...) }
