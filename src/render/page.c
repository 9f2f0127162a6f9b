#include "render/page.h"

#include "render/escape.h"

static const char shared_style[] =
    ":root{color-scheme:light dark;--text:#1c2127;--faint:#5f6b7c;--paper:#fff;--panel:#f3f5f7;"
    "--line:#d3d8de;--accent:#2d72d2;--alert:#cd4246}\n"
    "@media(prefers-color-scheme:dark){:root{--text:#e5e8eb;--faint:#abb3bf;--paper:#15191e;"
    "--panel:#252a31;--line:#404854;--accent:#8abbff;--alert:#fa999c}}\n"
    "body{margin:1.5rem;font:14px/1.45 system-ui,sans-serif;color:var(--text);"
    "background:var(--paper)}\n"
    "h1{font-size:1.3rem;margin:0 0 .5rem;overflow-wrap:anywhere}\n"
    "code{font-family:ui-monospace,monospace}\n";

void pms_page_begin(struct pms_text *out, const char *title, const char *style)
{
    pms_text_add(out, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                      "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
                      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                      "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>");
    pms_escape_html(out, title);
    pms_text_printf(out, "</title>\n<style>\n%s%s</style></head>\n<body>\n<h1>", shared_style,
                    style);
    pms_escape_html(out, title);
    pms_text_add(out, "</h1>\n");
}

void pms_page_end(struct pms_text *out, const char *script)
{
    if (script)
        pms_text_printf(out, "<script>\n%s</script>\n", script);
    pms_text_add(out, "</body></html>\n");
}
