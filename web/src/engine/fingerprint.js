/**
 * The name under which an answer is kept. It covers all that the answer depends on.
 * @param {string} build
 * @param {import("../documents/project.ts").Project} project
 */
export async function fingerprint(build, { text, dialect, files, view, fractions }) {
  const whole = JSON.stringify([build, text, dialect, files.map(({ name, text }) => [name, text]), view, fractions]);
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(whole));
  return Array.from(new Uint8Array(digest, 0, 16), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
