package dovecot

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"time"
)

// selfSigned makes a certificate for 127.0.0.1 and its key, both in PEM.
func (s *Server) selfSigned() (cert, key []byte) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.check(err)
	subject := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0),
	}
	subject.Subject.CommonName = "provider.test"
	cert, err = x509.CreateCertificate(rand.Reader, subject, subject, private.Public(), private)
	s.check(err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	s.check(err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}
