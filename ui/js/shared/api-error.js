// The error type of the HTTP clients, and the status codes that they distinguish.

export const HttpStatus = {
  UNAUTHORIZED: 401,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  TOO_MANY_REQUESTS: 429,
  INTERNAL_SERVER_ERROR: 500,
};

/** An error response from the Sikia server, as opposed to a network failure. */
export class ApiError extends Error {
  /**
   * @param {number} status The HTTP status code.
   * @param {string} message The server's message, which is suitable for display.
   * @param {?string} code A machine-readable error code, such as "too_short".
   */
  constructor(status, message, code = null) {
    super(message);
    this.status = status;
    this.code = code;
  }

  /** Whether the same request may succeed later. */
  get isRetryable() {
    return this.status === HttpStatus.TOO_MANY_REQUESTS || this.status >= HttpStatus.INTERNAL_SERVER_ERROR;
  }
}
