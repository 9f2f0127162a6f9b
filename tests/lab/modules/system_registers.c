// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "system_registers.h"

#include <linux/irqflags.h>
#include <linux/module.h>

static LIST_HEAD(models);

void system_registers_add(struct register_model *model)
{
    list_add_tail(&model->link, &models);
}

static u64 access_register(u32 number, bool writes, u64 value)
{
    unsigned long flags;
    struct register_model *model;
    local_irq_save(flags);
    list_for_each_entry(model, &models, link)
    {
        if (writes ? model->write(number, value) : model->read(number, &value)) {
            local_irq_restore(flags);
            return value;
        }
    }
    panic("lab: no model has the system register %#x", number);
}

u64 system_register_read(u32 number)
{
    return access_register(number, false, 0);
}
EXPORT_SYMBOL(system_register_read);

void system_register_write(u32 number, u64 value)
{
    access_register(number, true, value);
}
EXPORT_SYMBOL(system_register_write);
