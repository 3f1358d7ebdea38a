package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

var errDown = errors.New("the node is down")

// sender is one SMTP client. After any failure it tries another node.
type sender struct {
	cluster *cluster
	client  *smtp.Client
}

func (s *sender) submit(j *job) error {
	to := j.agent + "@localhost"
	head := fmt.Sprintf("From: operator@localhost\r\nTo: %s\r\nSubject: job %d\r\nMessage-ID: <%s>\r\n", to, j.number, j.messageID())
	if j.inReplyTo != "" {
		head += "In-Reply-To: <" + j.inReplyTo + ">\r\n"
	}
	err := s.connect()
	if err == nil {
		err = s.client.SendMail("operator@localhost", []string{to}, strings.NewReader(head+"\r\n"+j.text+"\r\n"))
	}
	if err != nil {
		s.hangUp()
	}
	return err
}

func (s *sender) connect() (err error) {
	if s.client != nil {
		return nil
	}
	address := s.cluster.nodes[rand.IntN(len(s.cluster.nodes))].smtp.Load()
	if address == nil {
		return errDown
	}
	if s.client, err = smtp.Dial(*address); err != nil {
		return err
	}
	// Short enough to give up on a frozen node, which may still store the mail later.
	s.client.CommandTimeout, s.client.SubmissionTimeout = s.cluster.lease/2, s.cluster.lease/2
	return s.client.Auth(sasl.NewPlainClient("", "operator", s.cluster.password))
}

func (s *sender) hangUp() {
	if s.client != nil {
		s.client.Close()
		s.client = nil
	}
}
