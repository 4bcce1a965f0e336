const mebibyte = 1024 * 1024;

export const exportLimits = {
  instances: 1000,
  /** As compact JSON in UTF-8. */
  bytes: 32 * mebibyte,
  /** What an import reads. It leaves room for indentation, or for UTF-16. */
  fileBytes: 64 * mebibyte,
} as const;
