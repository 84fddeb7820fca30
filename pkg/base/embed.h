/* EMBED(name, "pkg/x/file") defines `const char name[]`: the file's text at build time, with a final NUL. */
#pragma once

#ifdef __APPLE__
#define EMBED_LABEL(name) ".pushsection __TEXT,__const\n.globl _" #name "\n_" #name ":\n"
#else
#define EMBED_LABEL(name) ".pushsection .rodata." #name ",\"a\"\n.global " #name "\n" #name ":\n"
#endif

#define EMBED(name, path)                                                                                              \
    __asm__(EMBED_LABEL(name) ".incbin \"" path "\"\n.byte 0\n.popsection");                                           \
    extern const char(name)[]
