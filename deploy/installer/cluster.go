package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"
)

const accountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

type object = map[string]any

type metadata struct {
	Name, Namespace, UID string
	Labels               map[string]string
}

func getObject(ctx context.Context, path string, answer any) error {
	content, err := callAPI(ctx, http.MethodGet, path, "", nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, answer)
}

func patchObject(ctx context.Context, path, kind string, patch object) error {
	body, err := json.Marshal(patch)
	if err == nil {
		_, err = callAPI(ctx, http.MethodPatch, path, kind, body)
	}
	return err
}

// callAPI is the client of the API server. Its few calls are not worth client-go's dependencies.
func callAPI(ctx context.Context, method, path, contentType string, body []byte) ([]byte, error) {
	server := "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	// Read each time, because the kubelet rotates them.
	token, tokenErr := os.ReadFile(accountDir + "/token")
	ca, caErr := os.ReadFile(accountDir + "/ca.crt")
	request, requestErr := http.NewRequestWithContext(ctx, method, server+path, bytes.NewReader(body))
	if err := errors.Join(tokenErr, caErr, requestErr); err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+string(token))
	request.Header.Set("Content-Type", cmp.Or(contentType, "application/json"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	client := http.Client{Timeout: 30 * time.Second, Transport: transport}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		var status struct{ Message string }
		_ = json.Unmarshal(content, &status)
		err = fmt.Errorf("%s %s: %s", method, path, cmp.Or(status.Message, response.Status))
	}
	return content, err
}

// pause reports whether the time passed before the context ended.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
