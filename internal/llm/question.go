package llm

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// Who wrote a message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
)

// Message is one turn of a conversation.
type Message struct {
	Role, Content string
}

// Schema is the shape of an answer. Package llmschema makes one.
type Schema struct {
	Name       string
	Definition json.RawMessage
	Validate   func(value any) error
}

// Ask sends a conversation, checks the reply against the schema and decodes it into answer. It returns the reply as
// the conversation's next turn, even one that does not fit, so that a caller can ask for a repair.
// An error wraps one of this package's, or context.Canceled.
func (c *Client) Ask(ctx context.Context, schema *Schema, conversation []Message, answer any) (Message, error) {
	content, err := c.completeWithRetries(ctx, c.newRequest(schema, conversation))
	if err != nil {
		return Message{}, err
	}
	reply := Message{Role: Assistant, Content: content}
	if err := schema.decode(unfence(content), answer); err != nil {
		return reply, c.failure(ErrMalformed, err.Error())
	}
	return reply, nil
}

// AskAbout is Ask for fixed instructions, and data of unknown origin, which goes into a message of its own as JSON.
func (c *Client) AskAbout(ctx context.Context, schema *Schema, instructions string, data, answer any) error {
	question, err := json.Marshal(data)
	if err == nil {
		_, err = c.Ask(ctx, schema, []Message{{System, instructions}, {User, string(question)}}, answer)
	}
	return err
}

// AskJSON is Ask for a conversation that itself says what JSON it wants. The caller checks the answer.
func (c *Client) AskJSON(ctx context.Context, conversation []Message) ([]byte, error) {
	content, err := c.completeWithRetries(ctx, c.newRequest(nil, conversation))
	return unfence(content), err
}

// newRequest sets no temperature and no token limit, since endpoints disagree on which of those they accept.
func (c *Client) newRequest(schema *Schema, conversation []Message) openai.ChatCompletionRequest {
	request := openai.ChatCompletionRequest{Model: c.endpoint.Model}
	switch {
	case c.endpoint.PlainJSON:
		request.ResponseFormat = &openai.ChatCompletionResponseFormat{Type: "json_object"}
		conversation = withSchema(conversation, schema)
	case schema != nil:
		request.ResponseFormat = &openai.ChatCompletionResponseFormat{
			Type: "json_schema",
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{
				Name: schema.Name, Schema: schema.Definition, Strict: true,
			},
		}
	}
	for _, m := range conversation {
		message := openai.ChatCompletionMessage{Role: m.Role, Content: m.Content}
		request.Messages = append(request.Messages, message)
	}
	return request
}

// withSchema adds to the system message, since many models take only one.
func withSchema(conversation []Message, schema *Schema) []Message {
	if schema == nil {
		return conversation
	}
	text := "Answer with one JSON object and nothing else. It must fit this JSON Schema:\n" + string(schema.Definition)
	if len(conversation) > 0 && conversation[0].Role == System {
		text = conversation[0].Content + "\n\n" + text
		conversation = conversation[1:]
	}
	return slices.Concat([]Message{{System, text}}, conversation)
}

// unfence takes away the Markdown fence in which models like to put JSON.
func unfence(content string) []byte {
	return []byte(strings.TrimPrefix(strings.Trim(strings.TrimSpace(content), "`"), "json"))
}

// decode does not rely on the endpoint, since some ignore the schema.
func (s *Schema) decode(content []byte, answer any) error {
	var value any
	if err := json.Unmarshal(content, &value); err != nil {
		return err
	}
	if err := s.Validate(value); err != nil {
		return err
	}
	return json.Unmarshal(content, answer)
}
