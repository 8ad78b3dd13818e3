//! What is known about JavaScript's globals and popular packages, by name.

use super::value::GLOBAL;
use crate::scan::name_heuristics::has_word;

const CACHES: &str = "redis ioredis kv keyv memcached memjs lru cache cacheable";
const FILES: &str = "fs blob s3 storage aws4fetch minio";
const HTTP_CLIENTS: &str = "axios got ky undici superagent ofetch fetch";

pub fn is_a_store(package: &str) -> bool {
    const STORES: &str = "mongoose mongodb knex kysely sequelize typeorm mikro objection supabase firebase firestore \
        dynamodb elasticsearch meilisearch clickhouse pocketbase convex airtable";
    has_word(package, STORES)
}

/// Whether the call is an outgoing request, or goes to a cache or to files. None of them holds rows with owners.
pub fn is_a_side_channel(package: &str, function: &str) -> bool {
    let is_one = |kind| has_word(package, kind);
    (package == GLOBAL && function == "fetch")
        || (!is_a_store(package) && [CACHES, FILES, HTTP_CLIENTS].map(is_one).contains(&true))
}

/// Whether the package has methods such as `get` and `select` that are neither routes nor a known store's.
pub fn has_other_queries(package: &str) -> bool {
    is_a_store(package) || is_a_side_channel(package, "")
}

/// Whether a package's function may take its arguments to where somebody can read them. Logs and caches do not count.
pub fn delivers(package: &str, function: &str) -> bool {
    const VERBS: &str = "send sendmail upload put post write create insert upsert append publish enqueue export save";
    function == "fetch"
        || (has_word(package, HTTP_CLIENTS) && !has_word(function, "get"))
        || (has_word(function, VERBS)
            && !package.is_empty()
            && !reaches_no_store(package)
            && !has_word(package, CACHES))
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
        intl functions hooks";
    has_word(package, HARMLESS) && !has_other_queries(package) && !has_word(package, "auth")
}
