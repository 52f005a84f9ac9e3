package protocol

const (
	magic             = "SHTL"
	helloVersionBytes = 8
	helloBytes        = helloVersionBytes + len(Token{})
	welcomeBytes      = 24
)

// Hello opens a connection for an application.
type Hello struct {
	Token Token
	// Proof answers the connection's challenge. It is nil if the client has no secret.
	Proof *Proof
}

// Append adds the request's meta to buffer.
func (h Hello) Append(buffer []byte) []byte {
	buffer = append(buffer, magic...)
	buffer = le.AppendUint16(buffer, Version)
	buffer = le.AppendUint16(buffer, Version)
	buffer = append(buffer, h.Token[:]...)
	if h.Proof != nil {
		buffer = append(buffer, h.Proof[:]...)
	}
	return buffer
}

// ParseHello decodes the meta of a Hello request, and refuses a client that cannot speak [Version].
func ParseHello(meta []byte) (Hello, error) {
	if len(meta) < helloVersionBytes || string(meta[:len(magic)]) != magic {
		return Hello{}, malformed("a Hello must start with %q", magic)
	}
	lowest := le.Uint16(meta[4:])
	highest := le.Uint16(meta[6:])
	if Version < lowest || Version > highest {
		return Hello{}, Errorf(StatusVersion,
			"the client speaks protocol versions %d to %d, and this worker %d", lowest, highest, Version)
	}
	switch len(meta) {
	case helloBytes:
		return Hello{Token: Token(meta[helloVersionBytes:])}, nil
	case helloBytes + len(Proof{}):
		return Hello{Token: Token(meta[helloVersionBytes:]), Proof: new(Proof(meta[helloBytes:]))}, nil
	default:
		return Hello{}, malformed("a Hello has %d bytes, not %d or %d", len(meta), helloBytes, helloBytes+len(Proof{}))
	}
}

// Welcome is the reply to a Hello.
type Welcome struct {
	WindowBytes       uint32
	StartID, WorkerID uint64
	// DirectoryURL is the application's directory on shared storage, or empty. It is a secret.
	DirectoryURL string
}

// Append adds the reply's meta to buffer.
func (w Welcome) Append(buffer []byte) []byte {
	buffer = le.AppendUint16(buffer, Version)
	buffer = le.AppendUint16(buffer, 0)
	buffer = le.AppendUint32(buffer, w.WindowBytes)
	buffer = le.AppendUint64(buffer, w.StartID)
	buffer = le.AppendUint64(buffer, w.WorkerID)
	return append(buffer, w.DirectoryURL...)
}

// ParseWelcome decodes the meta of a reply to a Hello.
func ParseWelcome(meta []byte) (Welcome, error) {
	if len(meta) < welcomeBytes {
		return Welcome{}, malformed("a reply to Hello has only %d bytes", len(meta))
	}
	if version := le.Uint16(meta); version != Version {
		return Welcome{}, Errorf(StatusVersion,
			"the worker chose protocol version %d, and this client speaks %d", version, Version)
	}
	if le.Uint64(meta[16:]) == 0 {
		return Welcome{}, malformed("a reply to Hello has worker id 0")
	}
	return Welcome{
		WindowBytes:  le.Uint32(meta[4:]),
		StartID:      le.Uint64(meta[8:]),
		WorkerID:     le.Uint64(meta[16:]),
		DirectoryURL: string(meta[welcomeBytes:]),
	}, nil
}
