//! What is known about JavaScript's globals and popular packages, by name.

use crate::scan::name_heuristics::has_word;

pub fn is_a_store(package: &str) -> bool {
    const STORES: &str = "mongoose mongodb knex kysely sequelize typeorm mikro objection supabase firebase firestore \
        redis ioredis kv blob s3 dynamodb storage fs axios got ky elasticsearch meilisearch clickhouse pocketbase \
        convex airtable";
    has_word(package, STORES)
}

/// Whether the name is a global of JavaScript or its runtimes.
pub fn is_a_global(name: &str) -> bool {
    const GLOBALS: &str = "require process console Object Array String Number Boolean BigInt Symbol Date Math JSON \
        Promise RegExp Map Set WeakMap WeakSet Reflect Proxy Intl Error TypeError RangeError NaN Infinity isNaN \
        isFinite parseInt parseFloat encodeURI decodeURI encodeURIComponent decodeURIComponent atob btoa \
        structuredClone setTimeout clearTimeout setInterval clearInterval setImmediate queueMicrotask Buffer \
        Uint8Array ArrayBuffer TextEncoder TextDecoder URL URLSearchParams Request Response Headers FormData Blob File \
        ReadableStream TransformStream AbortController AbortSignal fetch crypto performance __dirname __filename \
        arguments";
    GLOBALS.split(' ').any(|global| global == name)
}

/// Whether the package is known not to pass its arguments to a store.
pub fn reaches_no_store(package: &str) -> bool {
    const HARMLESS: &str = "global next react zod yup joi valibot validator crypto path url util buffer stream lodash \
        dayjs moment luxon date uuid nanoid slugify pino winston debug sentry posthog bcrypt bcryptjs argon2 \
        jsonwebtoken jose cookie qs cors helmet hono express trpc casl drizzle prisma superjson http errors i18next \
        intl functions";
    has_word(package, HARMLESS) && !is_a_store(package) && !has_word(package, "auth")
}
