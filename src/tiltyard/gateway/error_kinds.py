"""What a provider's error says of its cause. An error can quote the request, so a seat may choose these words."""

import re

POLICY = re.compile(r"invalid_prompt|content_filter|\w*_policy\w*")
RATE_LIMIT = re.compile(r"rate_limit\w*|too_many_requests|slow_down|RESOURCE_EXHAUSTED|429")
REJECTED = re.compile(r"invalid_\w*|INVALID_ARGUMENT|400")
# Longer than any error's own words. What follows is a quoted request or a web page.
MAX_TEXT = 8000

_OVERFLOW = (
    r"context_length_exceeded|request_too_large",  # OpenAI, Azure, Anthropic
    r"exceed_context_size_error|context size has been exceeded",  # llama.cpp
    r"maximum (context|prompt|model) length",  # OpenAI, OpenRouter, vLLM, SGLang, xAI
    r"(prompt|input) (is )?too long",  # Anthropic, Bedrock, Ollama
    r"(exceeds?|longer than|greater than) [\w' ]{0,30}context (window|length|size|limit)",  # SGLang, Ollama, LM Studio
    r"input token count.{0,40} (exceeds|but model only supports)",  # Gemini, Vertex
    r"input length .{0,30}exceeds the maximum|input tokens exceed the configured limit",  # SGLang, OpenAI
)
# Not "exceeded your current quota": Gemini says that of a limit for one minute too.
_NO_CREDIT = (
    r"insufficient_quota|credit_balance_exhausted|billing_(hard_limit_reached|not_active)",  # OpenAI
    r"credit balance is too low|spend_limit_(reached|exceeded)|billing_error|API usage limits",  # Anthropic
    r"billing_disabled|enable billing|billing (account .{0,80})?(to be enabled|is disabled|is not enabled)",  # Google
    r"credits are depleted|spend(ing)? cap|PerDay|per_day|tokens per day|requests per day",  # Gemini, Bedrock, OpenAI
    r"insufficient (credits|balance)|key limit exceeded|models-per-day",  # OpenRouter, DeepSeek
)
OVERFLOW = re.compile("|".join(_OVERFLOW), re.IGNORECASE)
NO_CREDIT = re.compile("|".join(_NO_CREDIT), re.IGNORECASE)
