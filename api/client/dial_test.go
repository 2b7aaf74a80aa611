package client

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server"
	"github.com/metagate/metagate/server/access"
)

const secret = "a-secret-of-some-length"

// selfSigned returns a file with a key and its certificate for loopback, which is its own authority.
func selfSigned(t *testing.T) string {
	public, private, err := ed25519.GenerateKey(nil)
	check(err)
	c := &x509.Certificate{Subject: pkix.Name{CommonName: "test"}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	return writeFile(t, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, c, c, public, private))}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})))
}

func TestTokensAndCertificates(t *testing.T) {
	own, desk, tokens := selfSigned(t), selfSigned(t), writeFile(t, []byte("desk research "+secret))
	plain, _ := serve(t, t.TempDir(), server.Options{Access: access.Options{TokenFile: tokens}})
	mutual, _ := serve(t, t.TempDir(), server.Options{Access: access.Options{CertFile: own, KeyFile: own, ClientCAFile: desk, TokenFile: tokens}})
	for name, test := range map[string]struct {
		address string
		options Options
		want    codes.Code
	}{
		"a token on loopback":  {plain, Options{Token: secret}, codes.OK},
		"no token":             {plain, Options{}, codes.Unauthenticated},
		"mutual TLS":           {mutual, Options{CAFile: own, CertFile: desk, KeyFile: desk, Token: secret}, codes.OK},
		"mutual TLS to a list": {mutual + "," + mutual, Options{CAFile: own, CertFile: desk, KeyFile: desk, Token: secret}, codes.OK},
		"no certificate":       {mutual, Options{CAFile: own, Token: secret}, codes.Unauthenticated},
		"an unknown server":    {mutual, Options{CAFile: desk, CertFile: desk, KeyFile: desk, Token: secret}, codes.Unavailable},
	} {
		if _, err := dial(t, test.address, test.options).Registry.ListModels(t.Context(), &pb.ListModelsRequest{}); status.Code(err) != test.want {
			t.Errorf("%s: %v, want %v", name, err, test.want)
		}
	}
}

// This asks the check alone, so that nothing is dialled even if it fails.
func TestATokenLeavesTheMachineOnlyOverTLS(t *testing.T) {
	for list, local := range map[string]bool{
		"localhost:1": true, "127.0.0.2:1,[::1]:1": true,
		"gate.invalid:1": false, "localhost.invalid:1": false, "127.0.0.1:1,192.0.2.1:1": false,
	} {
		if _, err := (Options{Token: secret}).replicas(list); local != (err == nil) || err != nil && strings.Contains(err.Error(), secret) {
			t.Errorf("%s: %v", list, err)
		}
		must(Options{Token: secret, TLS: true}.replicas(list))
	}
}

func TestDialRefusesBadOptions(t *testing.T) {
	junk := writeFile(t, []byte("junk"))
	for want, o := range map[string]Options{
		"holds no certificate": {CAFile: junk}, "both a certificate and a key": {CertFile: junk}, "its key": {CertFile: junk, KeyFile: junk},
	} {
		if _, err := Dial("127.0.0.1:1", o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
	for _, address := range []string{"", "localhost", "http://localhost:1", "localhost:1,"} {
		if _, err := (Options{}).replicas(address); err == nil {
			t.Errorf("%q was taken for an address", address)
		}
	}
}
