// Package access decides who may call a server: TLS, client certificates, and
// bearer tokens with roles, all read from files that may change while it runs.
//
// A token file has a line for each token, with a name for the history, its roles
// and the token itself, of at least 16 characters. A word that starts with # begins a comment.
//
//	# name   roles            token
//	gateway  filter           (from: openssl rand -hex 24)
//	nightly  train,research   ...
//
// With a token file, every call needs a token. With a client CA, every call needs
// a certificate that it signed; without tokens, such a caller has every role.
package access

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	// ErrUnknown means that the caller has no valid token or certificate.
	ErrUnknown = errors.New("not authenticated")
	// ErrRevoked is an ErrUnknown that only a new connection can mend.
	ErrRevoked = fmt.Errorf("%w: the authority that signed this connection's certificate has been removed", ErrUnknown)
	// ErrForbidden means that the caller lacks the role.
	ErrForbidden = errors.New("not permitted")
)

// Roles is a set of roles.
type Roles uint8

// The roles. Admin may do everything.
const (
	Filter Roles = 1 << iota
	Research
	Train
	Admin

	// Any is met by every known caller, and Public by every caller.
	Any          = Filter | Research | Train | Admin
	Public Roles = 0
)

var roleNames = []string{"filter", "research", "train", "admin"}

// String names the roles, as in "research or admin".
func (r Roles) String() string {
	var names []string
	for i, name := range roleNames {
		if r&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// A Caller is whoever made a call.
type Caller struct {
	Name  string
	Roles Roles
}

// May returns ErrForbidden unless the caller is an admin or has one of the roles.
func (c Caller) May(roles Roles) error {
	if c.Roles&(roles|Admin) == 0 {
		return fmt.Errorf("%w: this needs the role %v, which %q lacks", ErrForbidden, roles|Admin, c.Name)
	}
	return nil
}

// Options name the files. The zero value lets anyone do anything, in plain text.
type Options struct {
	// CertFile and KeyFile hold the server's certificate chain and key, as PEM.
	CertFile, KeyFile string
	// ClientCAFile holds the authorities that sign callers' certificates, as PEM.
	ClientCAFile string
	// TokenFile holds the tokens.
	TokenFile string
	// Anonymous is the caller's name in the history when there are neither tokens
	// nor client certificates. Default "anonymous".
	Anonymous string
}

// Authenticates reports whether callers must say who they are.
func (o Options) Authenticates() bool { return o.TokenFile != "" || o.ClientCAFile != "" }

// A Guard checks callers. It is safe for concurrent use.
type Guard struct {
	opts   Options
	tls    atomic.Pointer[certificates]
	tokens atomic.Pointer[tokens]
}

// New reads the files.
func New(opts Options) (*Guard, error) {
	if (opts.CertFile == "") != (opts.KeyFile == "") || opts.ClientCAFile != "" && opts.CertFile == "" {
		return nil, errors.New("TLS needs both a certificate and a key")
	}
	g := &Guard{opts: opts}
	return g, g.Reload()
}

// Reload reads the files again. If the tokens or the certificates cannot be read, the
// earlier ones stay in force, but for tokens that have gone from the file. Errors never
// quote a token.
func (g *Guard) Reload() error { return errors.Join(g.readTokens(), g.readCertificates()) }

// readText reads a file that an editor may have saved with a byte order mark.
func readText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}

// actorName makes a name short and valid enough for a store's history.
func actorName(name string) string { return fmt.Sprintf("%.64s", strings.ToValidUTF8(name, "?")) }

// Check returns the caller who has the given token and verified certificate
// chains, either of which may be empty, if that caller has one of the roles.
func (g *Guard) Check(token string, chains [][]*x509.Certificate, roles Roles) (Caller, error) {
	if roles == Public {
		return Caller{}, nil
	}
	if g.opts.ClientCAFile != "" && len(chains) == 0 {
		return Caller{}, fmt.Errorf("%w: this server needs a client certificate", ErrUnknown)
	}
	if g.opts.ClientCAFile != "" && !slices.ContainsFunc(chains, g.tls.Load().trusts) {
		return Caller{}, ErrRevoked
	}
	if tokens := g.tokens.Load(); tokens != nil {
		caller, ok := (*tokens)[hash(token)]
		if !ok {
			return Caller{}, fmt.Errorf("%w: this server needs a valid bearer token", ErrUnknown)
		}
		return caller, caller.May(roles)
	}
	if len(chains) > 0 {
		return Caller{actorName(cmp.Or(chains[0][0].Subject.CommonName, chains[0][0].SerialNumber.String())), Any}, nil
	}
	return Caller{cmp.Or(g.opts.Anonymous, "anonymous"), Any}, nil
}
