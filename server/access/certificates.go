package access

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"regexp"
)

// certificates are the TLS files as they were last read.
type certificates struct {
	config *tls.Config
	// The public keys of the client CAs. An authority that is renewed with its key stays the same one.
	authorities map[string]bool
}

// trusts reports whether a chain that was verified earlier still ends at a client CA.
func (c *certificates) trusts(chain []*x509.Certificate) bool {
	return c.authorities[string(chain[len(chain)-1].RawSubjectPublicKeyInfo)]
}

func (g *Guard) readCertificates() error {
	if g.opts.CertFile == "" {
		return nil
	}
	pair, err := tls.LoadX509KeyPair(g.opts.CertFile, g.opts.KeyFile)
	if err != nil {
		return fmt.Errorf("reading the certificate %s and its key: %w", g.opts.CertFile, err)
	}
	c := &certificates{config: &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}}
	if g.opts.ClientCAFile != "" {
		if err := c.readAuthorities(g.opts.ClientCAFile); err != nil {
			return fmt.Errorf("reading the client CA %s: %w", g.opts.ClientCAFile, err)
		}
	}
	g.tls.Store(c)
	return nil
}

// opening is the start of a certificate, other than in a comment.
var opening = regexp.MustCompile(`(?m)^[^#\n]*-----BEGIN CERTIFICATE`)

// readAuthorities refuses a file with a certificate that it cannot read, lest it drop an authority by mistake.
func (c *certificates) readAuthorities(path string) error {
	text, err := readText(path)
	if err != nil {
		return err
	}
	// Check demands the certificate, so that health probes need none.
	c.config.ClientAuth, c.config.ClientCAs, c.authorities = tls.VerifyClientCertIfGiven, x509.NewCertPool(), map[string]bool{}
	begun, read := len(opening.FindAll(text, -1)), 0
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if authority, err := x509.ParseCertificate(block.Bytes); err == nil {
			c.config.ClientCAs.AddCert(authority)
			c.authorities[string(authority.RawSubjectPublicKeyInfo)] = true
			read++
		}
	}
	if read == 0 || read < begun {
		return fmt.Errorf("%d of its %d certificates can be read as PEM", read, begun)
	}
	return nil
}

// TLS returns a configuration that follows Reload, or nil if there is no certificate.
func (g *Guard) TLS() *tls.Config {
	if g.opts.CertFile == "" {
		return nil
	}
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return g.tls.Load().config, nil }}
}
