//go:build !linux

package arrival

import "net"

type reading struct{}

func (*Conn) enable(*net.TCPConn) {}
