package traffic

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
)

// pieceBytes is the most text under one hash. It is about one block of a trace.
const pieceBytes = 256

// Hasher hashes under a random secret, so that nobody can test a guess at a text against its hash.
// It is safe for concurrent use.
type Hasher struct{ secret [sha256.Size]byte }

// NewHasher returns a hasher whose results compare with no other's.
func NewHasher() *Hasher {
	h := &Hasher{}
	rand.Read(h.secret[:])
	return h
}

// Key stands for an id that is made of some parts. It is zero if the first is empty.
func (h *Hasher) Key(parts ...string) Key {
	if parts[0] == "" {
		return 0
	}
	hash := sha256.New()
	hash.Write(h.secret[:])
	for _, part := range parts {
		hash.Write(append([]byte(part), 0))
	}
	return keyOf(hash.Sum(nil))
}

func keyOf(sum []byte) Key { return Key(binary.LittleEndian.Uint64(sum)) }

// chain hashes a prompt piece by piece.
type chain struct {
	*Prompt
	// buffer holds the previous piece's hash, or at first the secret, and then the piece.
	buffer [sha256.Size + pieceBytes]byte
	bytes  uint32
}

func (h *Hasher) newChain() *chain {
	c := &chain{Prompt: &Prompt{}}
	copy(c.buffer[:], h.secret[:])
	return c
}

// add hashes one message. A piece never spans two, so a prompt that gains a message keeps all its hashes.
func (c *chain) add(text []byte) {
	for len(text) > 0 {
		n := copy(c.buffer[sha256.Size:], text)
		sum := sha256.Sum256(c.buffer[:sha256.Size+n])
		copy(c.buffer[:], sum[:])
		text = text[n:]
		c.bytes += uint32(n)
		c.Hashes = append(c.Hashes, keyOf(sum[:]))
		c.Ends = append(c.Ends, c.bytes)
	}
}
