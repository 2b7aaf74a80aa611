package access

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/metagate/metagate/server/internal/fixture"
)

const (
	ann, bob = "the-token-of-ann", "the-token-of-bob"
	bom      = "\ufeff"
)

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	fixture.Check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestARemovedTokenIsRefusedHoweverTheFileIsSaved(t *testing.T) {
	const annLine, bobLine = "ann filter " + ann, "bob admin " + bob
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for text, fault := range map[string]bool{
		annLine + "  # the gateway\r\n":               false,
		bom + "#" + bobLine + "\n" + annLine:          false,
		fixture.Must(utf16.String(annLine + "\r\n")):  false,
		"ann filtre " + ann + "\n# " + bobLine + "\n": true,
	} {
		g := fixture.Must(New(Options{TokenFile: write(t, annLine+"\n"+bobLine)}))
		g.opts.TokenFile = write(t, text)
		err := g.Reload()
		_, kept := g.Check(ann, nil, Filter)
		if _, removed := g.Check(bob, nil, Filter); (err != nil) != fault || kept != nil || removed == nil {
			t.Errorf("%q: reloading gave %v, the kept token %v, and the removed one %v", text, err, kept, removed)
		}
	}
}

func authority() string {
	public, private, err := ed25519.GenerateKey(nil)
	fixture.Check(err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "ca"}}
	der := fixture.Must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestNoAuthorityIsLostOrKeptUnseen(t *testing.T) {
	a, b, c := authority(), authority(), authority()
	const refused = 0
	for text, want := range map[string]int{
		bom + a + b:                                  2,
		strings.ReplaceAll(a+b, "\n", "\r\n"):        2,
		a + "# ----- removed -----\n":                1,
		a + "#" + strings.ReplaceAll(b, "\n", "\n#"): 1,
		strings.TrimSpace(a) + b + c:                 refused,
		a + b[:100]:                                  refused,
		"":                                           refused,
	} {
		read := &certificates{config: new(tls.Config)}
		if err := read.readAuthorities(write(t, text)); (err != nil) != (want == refused) || err == nil && len(read.authorities) != want {
			t.Errorf("%q: %d authorities, %v; want %d", text, len(read.authorities), err, want)
		}
	}
}
