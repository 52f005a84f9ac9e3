// Package httpaccess decides who may use a worker's HTTP side. It has both ends: the worker's [Guard],
// and the [Client] of "shuttle status" and "shuttle drain".
//
// The cluster secret never crosses the wire. A request that needs it is refused with a challenge, and
// sent again with a proof, which is good once, for that method and path, at that start of that worker:
//
//	401 WWW-Authenticate: Shuttle CHALLENGE
//	    Authorization: Shuttle CHALLENGE PROOF
//	200 Shuttle-Ticket: TICKET
//
// A browser cannot make proofs, so it adds ?ticket=TICKET to each request, which lets it read but not
// act. There is no cookie for another site's requests to ride on.
package httpaccess

import (
	"encoding/base64"
	"net/http"

	"github.com/shuttle-rss/shuttle/protocol"
)

const (
	scheme          = "Shuttle "
	challengeHeader = "WWW-Authenticate"
	proofHeader     = "Authorization"
	ticketHeader    = "Shuttle-Ticket"

	// TicketParameter is the name of a ticket in a URL's query.
	TicketParameter = "ticket"
)

var encoding = base64.RawURLEncoding.Strict()

func proof(secret protocol.Secret, challenge string, request *http.Request) string {
	// None of the three can have a space in it.
	signature := secret.Sign("HTTP request", []byte(challenge+" "+request.Method+" "+request.URL.RequestURI()))
	return encoding.EncodeToString(signature[:])
}
