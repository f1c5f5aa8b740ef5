// Included first in all code that is loaded into a rank. Distributions' hardening flags turn on checks that call
// into libstdc++, or into functions of libc that are not async-signal-safe.
#pragma once

#undef _GLIBCXX_ASSERTIONS
#undef _FORTIFY_SOURCE
