package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// bareLoop is the least that any net/http client can do: it sends bodies of given sizes from one shared
// buffer, and counts the lines of each reply. Standard input has a prompt and a reply length on each line.
func bareLoop(args []string) error {
	url := args[0] + "/v1/chat/completions"
	users, _ := strconv.Atoi(args[1])
	var sizes [][2]int
	for in := bufio.NewReader(os.Stdin); ; {
		var size [2]int
		if _, err := fmt.Fscanln(in, &size[0], &size[1]); err != nil {
			break
		}
		sizes = append(sizes, size)
	}
	const bytesPerToken = 4.58 // as reprise's words
	text := bytes.Repeat([]byte(" word"), 1<<20)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: users, DisableCompression: true}}
	var next atomic.Int64
	var group errgroup.Group
	for range users {
		group.Go(func() error {
			buf := make([]byte, 4096)
			for i := next.Add(1) - 1; i < int64(len(sizes)); i = next.Add(1) - 1 {
				head := fmt.Sprintf(`{"model":"mock","stream":true,"stream_options":{"continuous_usage_stats":true},"max_tokens":%d,"messages":[{"role":"user","content":"`, sizes[i][1])
				words := text[:int(float64(sizes[i][0])*bytesPerToken)]
				req, _ := http.NewRequest(http.MethodPost, url, io.MultiReader(strings.NewReader(head), bytes.NewReader(words), strings.NewReader(`"}]}`)))
				req.ContentLength = int64(len(head) + len(words) + 4)
				resp, err := client.Do(req)
				if err != nil {
					return err
				}
				lines := 0
				for n := 0; err == nil; lines += bytes.Count(buf[:n], []byte{'\n'}) {
					n, err = resp.Body.Read(buf)
				}
				if resp.Body.Close(); lines != 2*(sizes[i][1]+3) {
					return fmt.Errorf("%d lines for %d tokens", lines, sizes[i][1])
				}
			}
			return nil
		})
	}
	return group.Wait()
}
