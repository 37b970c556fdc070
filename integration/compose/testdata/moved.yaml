# The stack as it is when someone first moves it: one word is changed, and there is no profile for it.
services:
  web: {runtime: hardened}
  app:
    runtime: hardened
    environment: {API_TOKEN: unused}
