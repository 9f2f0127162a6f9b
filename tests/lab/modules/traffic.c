// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "traffic.h"

#include <linux/debugfs.h>
#include <linux/slab.h>
#include <linux/string.h>

static int parse_flows(struct traffic *traffic, char *text)
{
    traffic->count = 0;
    while (text) {
        char *rate = strsep(&text, "\n");
        char *key = strsep(&rate, " ");
        if (!rate || traffic->count == TRAFFIC_MAX_FLOWS)
            return -EINVAL;
        struct flow *flow = &traffic->flows[traffic->count];
        if (kstrtou64(key, 0, &flow->key) || kstrtou64(rate, 0, &flow->rate))
            return -EINVAL;
        traffic->count++;
    }
    return 0;
}

/* One write replaces every flow. */
static ssize_t write_flows(struct file *file, const char __user *data, size_t size, loff_t *offset)
{
    if (*offset != 0)
        return -EINVAL;
    char *text = memdup_user_nul(data, size);
    if (IS_ERR(text))
        return PTR_ERR(text);
    struct traffic *traffic = file->private_data;
    int error = parse_flows(traffic, strim(text));
    kfree(text);
    if (traffic->changed)
        traffic->changed();
    *offset = size;
    return error ?: size;
}

void traffic_publish(struct traffic *traffic, const char *name)
{
    static const struct file_operations operations = {.open = simple_open, .write = write_flows};

    traffic->folder = debugfs_create_dir(name, NULL);
    debugfs_create_file("traffic", 0200, traffic->folder, traffic, &operations);
}

u64 traffic_rate(const struct traffic *traffic, u64 key, u64 ignored)
{
    u64 rate = 0;
    for (unsigned i = 0; i < traffic->count; i++) {
        if (((traffic->flows[i].key ^ key) & ~ignored) == 0)
            rate += traffic->flows[i].rate;
    }
    return rate;
}
