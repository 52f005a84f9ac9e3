package protocol

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The example of PROTOCOL.md, which was worked out with Python's hmac module.
func TestGoldenProof(t *testing.T) {
	secret := parsed(ParseSecret([]byte(strings.Repeat("s", 32))))
	proof := secret.Prove(Token{}.Application(), Challenge{})
	require.Equal(t, "24bf7cc8237f5176063542f275c7035dbba49e0958fa629c60ae76aac9c36902", hex.EncodeToString(proof[:]))
}

func TestSecretFilesWorkAsEditorsSaveThemOrSayWhyNot(t *testing.T) {
	word, path := strings.Repeat("s", 32), filepath.Join(t.TempDir(), "secret")
	read := func(text string) (Secret, error) {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return ReadSecret(path)
	}
	for _, text := range []string{word + "\n", word + "\r\n\r\n", "\ufeff" + word, "\n " + word + "\t"} {
		require.Equal(t, parsed(read(word)).Sign("test"), parsed(read(text)).Sign("test"))
	}
	for _, text := range []string{"", word[1:], word + "\n" + word, "\xff\xfe" + word, strings.Repeat(word, 200)} {
		_, err := read(text)
		require.ErrorContains(t, err, "shuttle secret FILE")
		require.NotContains(t, err.Error(), word[1:])
	}
	_, err := ReadSecret(word)
	require.ErrorIs(t, err, os.ErrNotExist)
	require.NotContains(t, err.Error(), word)
}
